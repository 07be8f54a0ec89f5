package huggingface

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/lockstep/lockstep/internal/jobkey"
)

// An object is a JSON object. Unlike a struct it matches keys exactly, as Python does, and keeps those that we do not know.
type object map[string]json.RawMessage

func parseObject(text []byte) (o object, err error) {
	var syntax *json.SyntaxError
	switch err := json.Unmarshal(text, &o); {
	case errors.As(err, &syntax):
		return nil, fmt.Errorf("not JSON at line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
	case err != nil || o == nil:
		return nil, errors.New("not a JSON object")
	}
	return o, nil
}

// number reads a key into a variable, which keeps its value if the key is absent or null.
func number[T int | float64](o object, key string, into *T) error {
	if isNull(o[key]) || json.Unmarshal(o[key], into) == nil {
		return nil
	}
	if T(1)/2 == 0 {
		return fmt.Errorf("%s must be a whole number, got %s", key, show(o[key]))
	}
	return fmt.Errorf("%s must be a number, got %s", key, show(o[key]))
}

func isNull(value json.RawMessage) bool { return value == nil || string(value) == "null" }

// compact returns a value without its white space.
func compact(value json.RawMessage) string {
	var line bytes.Buffer
	_ = json.Compact(&line, value) // It has been parsed.
	return line.String()
}

// canonical is compact, with one spelling for each number.
func canonical(value json.RawMessage) string {
	if n, err := strconv.ParseFloat(string(value), 64); err == nil {
		return fmt.Sprint(n)
	}
	return compact(value)
}

// show returns a value for a message: short, and on one line.
func show(value json.RawMessage) string {
	return jobkey.Printable(fmt.Sprintf("%.200s", compact(value)))
}
