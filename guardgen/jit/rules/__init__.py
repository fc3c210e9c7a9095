"""What is guarded of each kind of value. Importing this registers the rules."""

from guardgen.jit.rules import callables as callables
from guardgen.jit.rules import classes as classes
from guardgen.jit.rules import containers as containers
from guardgen.jit.rules import environment as environment
from guardgen.jit.rules import functions as functions
from guardgen.jit.rules import jits as jits
from guardgen.jit.rules import memoised as memoised
from guardgen.jit.rules import mindspore as mindspore
from guardgen.jit.rules import modules as modules
from guardgen.jit.rules import numpy as numpy
from guardgen.jit.rules import objects as objects
from guardgen.jit.rules import paddle as paddle
from guardgen.jit.rules import scalars as scalars
from guardgen.jit.rules import stdlib as stdlib
from guardgen.jit.rules import torch as torch
from guardgen.jit.rules import torch_distributed as torch_distributed
