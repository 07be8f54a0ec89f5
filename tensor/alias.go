package tensor

import "errors"

// Alias returns its arguments with each tensor replaced by a new handle on the
// same elements, and any other value unchanged. A *Tensor comes back as a
// pointer to a new Tensor, so that assigning to one leaves the other alone; a
// Tensor is such a handle already. No argument at all is an error.
func Alias(values ...any) ([]any, error) {
	if len(values) == 0 {
		return nil, errors.New("tensor: Alias: need at least one argument")
	}
	aliases := make([]any, len(values))
	for i, value := range values {
		if t, ok := value.(*Tensor); ok && t != nil {
			value = new(*t)
		}
		aliases[i] = value
	}
	return aliases, nil
}
