repo:
  namespace: weft
  api: v2.0
