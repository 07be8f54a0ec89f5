package liverun

import (
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/lockstep/lockstep/internal/network/wire/pb"
	"github.com/lockstep/lockstep/store"
)

func TestAQueryThatOutlivesTheWriterIsToBeAskedAgain(t *testing.T) {
	w, err := store.Open(t.TempDir(), store.Job{})
	require.NoError(t, err)
	reader, err := w.Reader()
	require.NoError(t, err)
	require.NoError(t, w.Close())
	_, err = NewServer("token", reader, nil).Read(t.Context(), &pb.ReadRequest{Token: "token", Protocol: protocolVersion, Subject: int64(Tags)})
	require.Equal(t, codes.Unavailable, status.Code(err))
}
