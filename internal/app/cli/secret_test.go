package cli_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestASecretFromAFileIsThatFromTheVariable(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	secret := f.start("secret").Succeed().Stdout()
	assert.NotEqual(t, secret, f.start("secret").Succeed().Stdout())
	f.Write("secret.txt", secret+"\r\n")

	coordinator := f.with("LOCKSTEP_SECRET_FILE=secret.txt").start("coordinator", "job.toml", "--run", "run", "--json")
	f.with("LOCKSTEP_SECRET="+secret).start("worker", "--join", coordinator.Next("listening").Address).Succeed()
	o := coordinator.Succeed()
	assert.NotContains(t, o.Stdout()+o.Stderr, secret)
}

func TestAMissingOrWeakSecretIsBadInput(t *testing.T) {
	t.Parallel()
	f := newSmallJob(t)
	for _, c := range []struct {
		env, want string
		args      []string
	}{
		{"LOCKSTEP_SECRET=short", "has 5 bytes", []string{"train", "job.toml"}},
		{"LOCKSTEP_SECRET=short", "has 5 bytes", []string{"worker", "--join", "127.0.0.1:1"}},
		{"LOCKSTEP_SECRET_FILE=absent.txt", "absent.txt", []string{"train", "job.toml"}},
		{"LOCKSTEP_SECRET=", "needs a secret", []string{"coordinator", "job.toml", "--run", "run", "--listen", "0.0.0.0:0"}},
		{"LOCKSTEP_SECRET=", "needs a secret", []string{"worker", "--join", "127.0.0.1:1", "--listen", "0.0.0.0:0"}},
	} {
		o := f.with(c.env).start(c.args...).Wait()
		assert.Equal(t, 2, o.Status, c.args)
		assert.Contains(t, o.Stderr, c.want)
	}
}
