# A matrix multiplication's launcher: one compiled kernel for each dtype, tiling and activation,
# and a faster one when every size is a multiple of 16.
frames:
  matmul:
    signature: >-
      (a, b, c, bias, M, N, K, stride_am, stride_ak, stride_bk, stride_bn, stride_cm, stride_cn,
      alpha, BLOCK_M, BLOCK_N, BLOCK_K, GROUP_M, ACTIVATION)
    guards: {
      M: {type: int}, N: {type: int}, K: {type: int},
      stride_am: {type: int}, stride_ak: {equals: 1},
      stride_bk: {type: int}, stride_bn: {equals: 1},
      stride_cm: {type: int}, stride_cn: {equals: 1},
      alpha: {type: float}}
    entries:
      - for:
          dtype: [float16, float32]
          tile:
            - {m: 128, n: 128, k: 32, group: 8}
            - {m: 128, n: 64, k: 32, group: 8}
            - {m: 64, n: 64, k: 64, group: 4}
            - {m: 32, n: 32, k: 64, group: 4}
          activation: [relu, gelu]
        guards:
          a: &matrix {numpy: {dtype: $dtype, shape: [_, _], contiguous: true}}
          b: *matrix
          c: *matrix
          bias: {numpy: {dtype: $dtype, shape: [_], contiguous: true}}
          BLOCK_M: {equals: "${tile.m}"}
          BLOCK_N: {equals: "${tile.n}"}
          BLOCK_K: {equals: "${tile.k}"}
          GROUP_M: {equals: "${tile.group}"}
          ACTIVATION: {equals: $activation}
        entries:
          - name: ${dtype}_${tile.m}x${tile.n}x${tile.k}_${activation}_even
            where: [M % 16 == 0, N % 16 == 0, K % 16 == 0]
          - name: ${dtype}_${tile.m}x${tile.n}x${tile.k}_$activation
