package wire

import (
	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/internal/protocol/tree"
)

// Nodes puts nodes in their form on the wire.
func Nodes(nodes ...tree.Range) []*pb.Node {
	encoded := make([]*pb.Node, len(nodes))
	for i, node := range nodes {
		encoded[i] = &pb.Node{From: int64(node.From), To: int64(node.To)}
	}
	return encoded
}

// Range is the inverse of Nodes, for one node.
func Range(node *pb.Node) tree.Range {
	return tree.Range{From: int(node.GetFrom()), To: int(node.GetTo())}
}

// Shapes puts tensors' dimensions, by name, in their form on the wire.
func Shapes(dims map[string][]int) []*pb.Tensor {
	shapes := make([]*pb.Tensor, 0, len(dims))
	for name, d := range dims {
		shapes = append(shapes, &pb.Tensor{Name: name, Dims: convert[int64](d)})
	}
	return shapes
}

// Dims is the inverse of Shapes.
func Dims(shapes []*pb.Tensor) map[string][]int {
	dims := make(map[string][]int, len(shapes))
	for _, shape := range shapes {
		dims[shape.GetName()] = convert[int](shape.GetDims())
	}
	return dims
}

func convert[To, From int | int64](dims []From) []To {
	converted := make([]To, len(dims))
	for i, dim := range dims {
		converted[i] = To(dim)
	}
	return converted
}
