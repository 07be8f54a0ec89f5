package jobkey

import (
	"bytes"
	"encoding/json"
)

// DecodeStored reads keys from the JSON that a run or an exported file holds. It refuses
// unknown ones, as ignoring a newer version's key would train or build something else.
func DecodeStored(text []byte, keys any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(keys)
}
