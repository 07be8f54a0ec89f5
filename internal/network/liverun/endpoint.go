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

const endpointFile = "live.json"

// Endpoint tells readers where a run's coordinator is. One that a kill has left
// behind does no harm: it is read only while some trainer holds the run.
type Endpoint struct {
	Address string `json:"address"`
	// Token differs for each coordinator, whose port may pass to another.
	Token string `json:"token"`
	// Secured says that readers need the run's secret. Secret has it, in base64, if it was made for this run alone.
	Secured bool   `json:"secured,omitempty"`
	Secret  string `json:"secret,omitempty"`
}

func (e Endpoint) credentials() (transport.Credentials, error) {
	secret, err := base64.StdEncoding.DecodeString(e.Secret)
	if e.Secured && e.Secret == "" {
		if secret, err = discovery.SecretFromEnvironment(); err == nil && secret == nil {
			err = fmt.Errorf("reading it while it trains needs its secret, in %s or %s", discovery.SecretVariable, discovery.SecretFileVariable)
		}
	}
	if err != nil {
		return transport.Credentials{}, err
	}
	return transport.NewCredentials(secret)
}

// Publish puts the endpoint in a run's folder, with mode 0600. unpublish removes it from that folder, whatever its name is by then.
func (e Endpoint) Publish(dir string) (unpublish func(), err error) {
	encoded, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	folder, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	// An old file would keep its mode.
	if err = folder.Remove(endpointFile); err == nil || errors.Is(err, fs.ErrNotExist) {
		err = folder.WriteFile(endpointFile, encoded, 0o600)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", dir, err), folder.Close())
	}
	return func() {
		_ = folder.Remove(endpointFile) // one that stays does no harm
		_ = folder.Close()
	}, nil
}

func readEndpoint(dir string) (e Endpoint, err error) {
	encoded, err := os.ReadFile(filepath.Join(dir, endpointFile))
	if err == nil {
		err = json.Unmarshal(encoded, &e)
	}
	return e, err
}
