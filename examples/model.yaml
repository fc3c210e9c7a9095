# The guards of a traced `model(x, mask)`. `bind` supplies the model and the frame's globals.
imports: [torch]
externs: [model, G]
x-linear: &linear
  type: torch.nn.Linear
  ._forward_hooks: {len: 0}
  .weight: {torch: {dtype: float32, shape: [64, 64], device: cpu}}
  .bias: {torch: {dtype: float32, shape: [64], device: cpu}}
frames:
  forward:
    signature: (self, x, mask=None)
    guards:
      self:
        is: model
        .training: {is: false}
        .layers:
          len: 2
          "[0]": *linear
          "[1]": *linear
        .activation: {is: torch.relu}
      G["SCALE"]: {equals: !py 'G["SCALE"]'}
      torch.is_grad_enabled(): {is: false}
      x:
        torch: {dtype: float32, shape: [batch, 64], contiguous: true, requires_grad: false}
    entries:
      - name: unmasked
        guards:
          mask: {is: None}
      - name: masked
        guards:
          mask: {torch: {dtype: bool, shape: [batch]}}
        distinct: [x, mask]
        where: [2 <= batch <= 512]
