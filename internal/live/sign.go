package live

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/discovery"
	"github.com/lockstep/lockstep/internal/wire"
)

const signFile = "live.json"

// Sign tells readers where a run's coordinator is. One that a kill has left
// behind does no harm: it is read only while some trainer holds the run.
type Sign struct {
	Address string `json:"address"`
	// Token differs for each coordinator, whose port may pass to another.
	Token string `json:"token"`
	// Secured says that readers need the run's secret. Secret has it, in base64, if it was made for this run alone.
	Secured bool   `json:"secured,omitempty"`
	Secret  string `json:"secret,omitempty"`
}

func (s Sign) security() (wire.Security, error) {
	secret, err := base64.StdEncoding.DecodeString(s.Secret)
	if s.Secured && s.Secret == "" {
		if secret, err = discovery.SecretFromEnvironment(); err == nil && secret == nil {
			err = fmt.Errorf("reading it while it trains needs its secret, in %s or %s", discovery.SecretVariable, discovery.SecretFileVariable)
		}
	}
	if err != nil {
		return wire.Security{}, err
	}
	return wire.NewSecurity(secret)
}

// Post puts the sign in a run's folder, for this user alone.
func (s Sign) Post(dir string) error {
	encoded, err := json.Marshal(s)
	if err != nil {
		return err
	}
	// An old file would keep its mode.
	if err := TakeDown(dir); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, signFile), encoded, 0o600)
}

// TakeDown removes the sign from a run's folder, if it has one.
func TakeDown(dir string) error {
	if err := os.Remove(filepath.Join(dir, signFile)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func readSign(dir string) (s Sign, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, signFile))
	if err == nil {
		err = json.Unmarshal(encoded, &s)
	}
	return s, err
}
