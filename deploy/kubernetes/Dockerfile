# From the checkout's root: docker build -f deploy/kubernetes/Dockerfile -t IMAGE .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o bin/lockstep ./cmd/lockstep

FROM scratch
COPY --from=build /src/bin/lockstep /lockstep
USER 65532:65532
ENTRYPOINT ["/lockstep"]
