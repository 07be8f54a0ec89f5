package wire

import (
	"container/list"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"
	"net"
	"sync"
	"time"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

const (
	// handshakeTimeout is how long a connection may stay without proving the secret.
	handshakeTimeout = 10 * time.Second
	// maxStrangers bounds such connections. The oldest makes way, so idle ones cannot keep a worker out.
	maxStrangers = 256
)

// Security is how the connections of a run are protected. The zero value protects nothing.
type Security struct{ config *tls.Config }

// NewSecurity derives mutual TLS from a secret, if there is one. All who have the
// secret have the same key, and accept no other, so no names or dates are involved.
func NewSecurity(secret []byte) (Security, error) {
	if len(secret) == 0 {
		return Security{}, nil
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "lockstep tls", ed25519.SeedSize)
	if err != nil {
		return Security{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public, _ := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return Security{}, err
	}
	return Security{&tls.Config{
		MinVersion:             tls.VersionTLS13,
		Certificates:           []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}},
		ClientAuth:             tls.RequireAnyClientCert,
		SessionTicketsDisabled: true,
		// The pin takes the place of a chain. The handshake still proves that the peer holds the key.
		InsecureSkipVerify: true,
		VerifyConnection: func(state tls.ConnectionState) error {
			if len(state.PeerCertificates) == 0 || !public.Equal(state.PeerCertificates[0].PublicKey) {
				return errors.New("the two sides do not have the same secret")
			}
			return nil
		},
	}}, nil
}

func (s Security) credentials() credentials.TransportCredentials {
	if s.config == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(s.config)
}

// doorman is a server's credentials, with a bound on the handshakes under way.
type doorman struct {
	credentials.TransportCredentials

	mu        sync.Mutex
	strangers list.List // of net.Conn, the oldest first
}

func (d *doorman) ServerHandshake(conn net.Conn) (net.Conn, credentials.AuthInfo, error) {
	if _, local := conn.(*net.UnixConn); local { // its folder's permissions have let it in
		return insecure.NewCredentials().ServerHandshake(conn)
	}
	d.mu.Lock()
	place := d.strangers.PushBack(conn)
	if d.strangers.Len() > maxStrangers {
		oldest, _ := d.strangers.Remove(d.strangers.Front()).(net.Conn)
		_ = oldest.Close() // its own handshake reports that
	}
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.strangers.Remove(place)
	}()
	return d.TransportCredentials.ServerHandshake(conn)
}
