"""Generated guards for `torch.compile`."""

from guardgen.hosts.dynamo.host import DynamoHost as DynamoHost
