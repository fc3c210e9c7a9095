# A matrix multiplication's launcher: one compiled kernel for each dtype, tiling and activation,
# and a faster one when every size is a multiple of 16.
x-dtypes:
  - &float16_matrix {numpy: {dtype: float16, shape: [_, _], contiguous: true}}
  - &float16_vector {numpy: {dtype: float16, shape: [_], contiguous: true}}
  - &float32_matrix {numpy: {dtype: float32, shape: [_, _], contiguous: true}}
  - &float32_vector {numpy: {dtype: float32, shape: [_], contiguous: true}}
frames:
  matmul:
    signature: >-
      (a, b, c, bias, M, N, K, stride_am, stride_ak, stride_bk, stride_bn, stride_cm, stride_cn,
      alpha, BLOCK_M, BLOCK_N, BLOCK_K, GROUP_M, ACTIVATION)
    guards:
      M: {type: int}
      N: {type: int}
      K: {type: int}
      stride_am: {type: int}
      stride_ak: {equals: 1}
      stride_bk: {type: int}
      stride_bn: {equals: 1}
      stride_cm: {type: int}
      stride_cn: {equals: 1}
      alpha: {type: float}
    entries:
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 128}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: relu}
        entries:
          - name: float16_128x128x32_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_128x128x32_relu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 128}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float16_128x128x32_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_128x128x32_gelu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: relu}
        entries:
          - name: float16_128x64x32_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_128x64x32_relu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float16_128x64x32_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_128x64x32_gelu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 64}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: relu}
        entries:
          - name: float16_64x64x64_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_64x64x64_relu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 64}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float16_64x64x64_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_64x64x64_gelu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 32}
          BLOCK_N: {equals: 32}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: relu}
        entries:
          - name: float16_32x32x64_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_32x32x64_relu
      - guards:
          a: *float16_matrix
          b: *float16_matrix
          c: *float16_matrix
          bias: *float16_vector
          BLOCK_M: {equals: 32}
          BLOCK_N: {equals: 32}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float16_32x32x64_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float16_32x32x64_gelu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 128}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: relu}
        entries:
          - name: float32_128x128x32_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_128x128x32_relu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 128}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float32_128x128x32_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_128x128x32_gelu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: relu}
        entries:
          - name: float32_128x64x32_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_128x64x32_relu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 128}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 32}
          GROUP_M: {equals: 8}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float32_128x64x32_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_128x64x32_gelu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 64}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: relu}
        entries:
          - name: float32_64x64x64_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_64x64x64_relu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 64}
          BLOCK_N: {equals: 64}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float32_64x64x64_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_64x64x64_gelu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 32}
          BLOCK_N: {equals: 32}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: relu}
        entries:
          - name: float32_32x32x64_relu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_32x32x64_relu
      - guards:
          a: *float32_matrix
          b: *float32_matrix
          c: *float32_matrix
          bias: *float32_vector
          BLOCK_M: {equals: 32}
          BLOCK_N: {equals: 32}
          BLOCK_K: {equals: 64}
          GROUP_M: {equals: 4}
          ACTIVATION: {equals: gelu}
        entries:
          - name: float32_32x32x64_gelu_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: float32_32x32x64_gelu
