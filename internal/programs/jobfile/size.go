package jobfile

import (
	"fmt"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Decoding takes time that grows with the square of both, so the limit on bytes is not enough.
const (
	maxKeys     = 10_000
	maxKeyBytes = 1024
)

// checkSize refuses TOML with too many keys, or too long a one. It leaves faults of syntax to the decoder.
func checkSize(source []byte) error {
	var parser unstable.Parser
	var keys keyCount
	parser.Reset(source)
	for table := 0; parser.NextExpression(); {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			keys.walk(expression, table)
		} else {
			table = keys.add(expression, 0)
		}
	}
	switch {
	case keys.longest > maxKeyBytes:
		return fmt.Errorf("has a key that is longer than %d bytes, the limit", maxKeyBytes)
	case keys.count > maxKeys:
		return fmt.Errorf("has more than %d keys, the limit", maxKeys)
	}
	return nil
}

type keyCount struct{ count, longest int }

// add counts the key of a node, after a prefix of so many bytes, and returns the prefix of the keys within it.
func (k *keyCount) add(node *unstable.Node, prefix int) int {
	for key := node.Key(); key.Next(); k.count++ {
		prefix += len(key.Node().Data) + len(".")
	}
	k.longest = max(k.longest, prefix-len("."))
	return prefix
}

// walk adds the keys in a node, with those of its inline tables.
func (k *keyCount) walk(node *unstable.Node, prefix int) {
	if node.Kind == unstable.KeyValue {
		k.walk(node.Value(), k.add(node, prefix))
		return
	}
	for children := node.Children(); children.Next(); {
		k.walk(children.Node(), prefix)
	}
}
