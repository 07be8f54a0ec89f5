package tensorio

import (
	"archive/zip"
	"bytes"
	"compress/flate"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/tensor"
)

func npzOf(data []byte) (map[string]tensor.Tensor, error) {
	return ReadNPZ(bytes.NewReader(data), int64(len(data)))
}

func TestReadsEveryDTypeInEveryLayoutOfNumPys(t *testing.T) {
	got, err := npzOf(fixture(t, "layouts.npz"))
	require.NoError(t, err)
	require.Len(t, got, 14*4)
	for name, array := range got {
		dtype, _, _ := strings.Cut(name, ".")
		requireSame(t, counting(t, dtype), array, name)
	}
}

func TestReadsNumPysStoredAndZip64Archives(t *testing.T) {
	require.Contains(t, string(fixture(t, "zip64.npz")), "PK\x06\x06", "the end record of zip64")
	for _, name := range []string{"stored.npz", "zip64.npz"} {
		got, err := npzOf(fixture(t, name))
		require.NoError(t, err)
		require.Len(t, got, 2)
		requireSame(t, counting(t, "float32"), got["float32"])
		requireSame(t, counting(t, "int16"), got["é/int16"])
	}
}

func TestAnArchiveReadsBackTheSame(t *testing.T) {
	view, err := counting(t, "complex64").Transpose()
	require.NoError(t, err)
	want := map[string]tensor.Tensor{"view": view, "é.npy": counting(t, "bfloat16"), "": tensor.Scalar(true)}
	for _, write := range []func(io.Writer, map[string]tensor.Tensor) error{WriteNPZ, WriteCompressedNPZ} {
		var out bytes.Buffer
		require.NoError(t, write(&out, want))
		got, err := npzOf(out.Bytes())
		require.NoError(t, err)
		require.Len(t, got, len(want))
		for name := range want {
			requireSame(t, want[name], got[name], name)
		}
	}
}

// deflated makes an archive in which each name holds content, and claims that this has size bytes.
func deflated(t testing.TB, content []byte, size int, names ...string) []byte {
	var packed, out bytes.Buffer
	packer, err := flate.NewWriter(&packed, flate.BestSpeed)
	require.NoError(t, err)
	_, err = packer.Write(content)
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	archive := zip.NewWriter(&out)
	for _, name := range names {
		member, err := archive.CreateRaw(&zip.FileHeader{
			Name: name, Method: zip.Deflate, CompressedSize64: uint64(packed.Len()), UncompressedSize64: uint64(size),
		})
		require.NoError(t, err)
		_, err = member.Write(packed.Bytes())
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return out.Bytes()
}

func TestAnArchiveThatLiesOrSwellsIsRefusedCheaply(t *testing.T) {
	gib, huge, small := encodeNPYHeader(tensor.Uint8, []int{1 << 30}), encodeNPYHeader(tensor.Uint8, []int{9 << 30}), fixture(t, "scalar.npy")
	swollen := append(bytes.Clone(small), make([]byte, 32<<20)...)
	altered := fixture(t, "stored.npz")
	altered[bytes.Index(altered, counting(t, "float32").Bytes())]++
	for want, data := range map[string][]byte{
		"unexpected EOF":         deflated(t, gib, len(gib)+1<<30, "a.npy"),
		"swell to over 16 GiB":   deflated(t, huge, len(huge)+9<<30, "a.npy", "b.npy"),
		"needs 8 bytes, but has": deflated(t, swollen, len(swollen), "a.npy"),
		`"a.npy": zip: not a`:    deflated(t, swollen, len(small), "a.npy"),
		`"a" comes twice`:        deflated(t, small, len(small), "a.npy", "a"),
		"checksum":               altered,
		"npz: zip: not a":        small,
	} {
		requireThrifty(t, len(data), func() {
			_, err := npzOf(data)
			require.ErrorContains(t, err, want)
		})
	}
}

func TestMembersCannotShareTheirBytes(t *testing.T) {
	member := &zip.File{FileHeader: zip.FileHeader{Name: "a", Method: zip.Deflate, CompressedSize64: 60}}
	require.NoError(t, checkMemberSizes([]*zip.File{member}, 100))
	require.ErrorContains(t, checkMemberSizes([]*zip.File{member, member}, 100), "claims other bytes")
}

func FuzzNPZ(f *testing.F) {
	scalar := fixture(f, "scalar.npy")
	f.Add(fixture(f, "stored.npz"))
	f.Add(fixture(f, "zip64.npz"))
	f.Add(deflated(f, scalar, len(scalar), "a.npy"))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first map[string]tensor.Tensor
		var err error
		const swelling = 20 // with what requireThrifty allows, twice the best ratio of deflate
		if requireThrifty(t, swelling*len(data), func() { first, err = npzOf(data) }); err != nil {
			return
		}
		var out bytes.Buffer
		if err := WriteNPZ(&out, first); err != nil {
			require.ErrorContains(t, err, "cannot be named")
			return
		}
		second, err := npzOf(out.Bytes())
		require.NoError(t, err)
		for name, want := range first {
			requireSame(t, want, second[name])
		}
	})
}
