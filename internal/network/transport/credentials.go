package transport

import (
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"math/big"

	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
)

// Credentials protect the connections of a run. The zero value protects nothing.
type Credentials struct{ config *tls.Config }

// NewCredentials derives mutual TLS from a secret, if there is one. All who have the
// secret have the same key, and accept no other, so no names or dates are involved.
func NewCredentials(secret []byte) (Credentials, error) {
	if len(secret) == 0 {
		return Credentials{}, nil
	}
	seed, err := hkdf.Key(sha256.New, secret, nil, "lockstep tls", ed25519.SeedSize)
	if err != nil {
		return Credentials{}, err
	}
	key := ed25519.NewKeyFromSeed(seed)
	public, _ := key.Public().(ed25519.PublicKey)
	template := &x509.Certificate{SerialNumber: big.NewInt(1)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, key)
	if err != nil {
		return Credentials{}, err
	}
	return Credentials{&tls.Config{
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

func (c Credentials) forGRPC() credentials.TransportCredentials {
	if c.config == nil {
		return insecure.NewCredentials()
	}
	return credentials.NewTLS(c.config)
}
