version: v2
plugins:
  - local: [go, tool, -modfile=../../../../tools/pinned/go.mod, protoc-gen-go]
    out: .
    opt: paths=source_relative
  - local: [go, tool, -modfile=../../../../tools/pinned/go.mod, protoc-gen-go-grpc]
    out: .
    opt: paths=source_relative
