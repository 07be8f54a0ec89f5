package liverun

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/lockstep/lockstep/internal/network/discovery"
	"github.com/lockstep/lockstep/internal/network/transport"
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

func (s Sign) credentials() (transport.Credentials, error) {
	secret, err := base64.StdEncoding.DecodeString(s.Secret)
	if s.Secured && s.Secret == "" {
		if secret, err = discovery.SecretFromEnvironment(); err == nil && secret == nil {
			err = fmt.Errorf("reading it while it trains needs its secret, in %s or %s", discovery.SecretVariable, discovery.SecretFileVariable)
		}
	}
	if err != nil {
		return transport.Credentials{}, err
	}
	return transport.NewCredentials(secret)
}

// Post puts the sign in a run's folder, with mode 0600. takeDown removes it from that folder, whatever its name is by then.
func (s Sign) Post(dir string) (takeDown func(), err error) {
	encoded, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	// An old file would keep its mode.
	if err = folder.Remove(signFile); err == nil || errors.Is(err, fs.ErrNotExist) {
		err = folder.WriteFile(signFile, encoded, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), folder.Close())
	}
	return func() {
		_ = folder.Remove(signFile) // one that stays does no harm
		_ = folder.Close()
	}, nil
}

func readSign(dir string) (s Sign, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, signFile))
	if err == nil {
		err = json.Unmarshal(encoded, &s)
	}
	return s, err
}
