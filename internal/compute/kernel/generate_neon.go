package kernel

// This line is not in an arm64 file, which `go generate` would skip on other machines.
//go:generate go -C gen run ./neon -out ..
