package discovery

import (
	"bytes"
	"fmt"
	"os"
)

// The secret comes from one of these, and never from an argument, which other users can see.
const (
	SecretVariable     = "LOCKSTEP_SECRET"
	SecretFileVariable = "LOCKSTEP_SECRET_FILE"
)

// minSecretBytes is the least that resists guessing, if the bytes are random.
const minSecretBytes = 16

// CheckSecret refuses a secret that could be guessed.
func CheckSecret(secret []byte) error {
	if len(secret) > 0 && len(secret) < minSecretBytes {
		return fmt.Errorf("the secret has %d bytes, and needs %d at least: \"lockstep secret\" makes one", len(secret), minSecretBytes)
	}
	return nil
}

// SecretFromEnvironment returns nil if no secret is set. Space around it, such as a file's last line end, is no part of it.
func SecretFromEnvironment() ([]byte, error) {
	secret, path := []byte(os.Getenv(SecretVariable)), os.Getenv(SecretFileVariable)
	switch {
	case path == "" && len(secret) == 0:
		return nil, nil
	case path != "" && len(secret) > 0:
		return nil, fmt.Errorf("%s and %s are both set", SecretVariable, SecretFileVariable)
	case path != "":
		var err error
		if secret, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("%s: %w", SecretFileVariable, err)
		}
	}
	if secret = bytes.TrimSpace(secret); len(secret) == 0 {
		return nil, fmt.Errorf("the secret is empty, and needs %d bytes at least", minSecretBytes)
	}
	return secret, CheckSecret(secret)
}
