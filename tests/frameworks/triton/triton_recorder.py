"""Real Triton with no GPU: it compiles for an H100, and launches CPU tensors into libcuda.c."""

import atexit
import ctypes
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

import torch  # noqa: F401  (it must load its own CUDA libraries first)
import triton
from triton.backends.nvidia import driver as nvidia

_SETTINGS = {
    "is_recording": ctypes.c_int,
    "launch_error": ctypes.c_int,
    "refused_pointer": ctypes.c_uint64,
    "mapped_pointer": ctypes.c_uint64,
    "mapped_to": ctypes.c_uint64,
}


class Recorder:
    """Becomes Triton's active driver. `device` and `stream` are what that reports."""

    @classmethod
    @functools.cache
    def installed(cls):
        return cls()

    def __init__(self):
        self.device = self.stream = 0
        self.timings = iter(())  # what the autotuner measures next; then every time is the same
        folder = tempfile.mkdtemp(prefix="recorder-")
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        path, source = f"{folder}/libcuda.so.1", Path(__file__).with_name("libcuda.c")
        flags = ["-O2", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1"]
        subprocess.run(
            ["gcc", *flags, "-I", nvidia.include_dirs[0], source, "-o", path], check=True
        )
        self._library = ctypes.CDLL(path, ctypes.RTLD_GLOBAL)
        self._library.take_log.restype = ctypes.c_char_p
        triton.knobs.nvidia.libcuda_path = folder
        self.driver = nvidia.CudaDriver()
        self.driver.get_current_device = lambda: self.device
        self.driver.get_current_stream = lambda device: self.stream
        self.driver.get_device_capability = lambda device: (9, 0)
        self.driver.get_benchmarker = lambda: self._time
        triton.runtime.driver.set_active(self.driver)

    def _time(self, launch, quantiles, **options):
        launch()
        return [next(self.timings, 1.0)] * len(quantiles)

    def set(self, **settings):
        """Set variables of libcuda.c."""
        for name, value in settings.items():
            _SETTINGS[name].in_dll(self._library, name).value = value

    def reset(self):
        self.device = self.stream = 0
        self.timings = iter(())
        self.set(**dict.fromkeys(_SETTINGS, 0) | {"is_recording": 1})
        self.launches()

    def launches(self):
        """A line for each launch since the last call: kernel, sizes, stream and parameter bytes."""
        return self._library.take_log().decode().splitlines()
