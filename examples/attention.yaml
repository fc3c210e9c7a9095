# The argument checks of an attention kernel, and the key of the variant to compile for a call.
frames:
  attention:
    signature: (q, k, v, bias=None, causal=False)
    raises: ValueError
    guards:
      q: {torch: {dtype: [float16, bfloat16], shape: [batch, rows, heads, width]}}
      k: {torch: {dtype: q.dtype, device: q.device, shape: [batch, columns, groups, width]}}
      v: {torch: {dtype: q.dtype, device: q.device, shape: k.shape}}
      bias: {optional: true, torch: {dtype: q.dtype, device: q.device, shape: [rows, columns]}}
      causal: {type: bool}
    where:
      - holds: heads % groups == 0
        message: "{heads} heads cannot be shared among {groups} groups"
      - holds: q.stride(-1) == 1 and k.stride(-1) == 1 and v.stride(-1) == 1
        message: the last dimension of q, k and v must be contiguous
      - width % 8 == 0
    entries:
      - for: {tile: [64, 128, 256]}
        name: tile_$tile
        where: width <= $tile
        returns: ($tile, q.dtype, causal, bias is not None, heads // groups)
