package corpus

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lockstep/lockstep/internal/tokenizer"
)

var onBytes = Encoder{Tokenizer: tokenizer.Bytes(), Separator: []int32{'|'}}

func gzipped(t *testing.T, members ...string) string {
	var packed bytes.Buffer
	for _, member := range members {
		w := gzip.NewWriter(&packed)
		_, err := io.WriteString(w, member)
		require.NoError(t, err)
		require.NoError(t, w.Close())
	}
	return packed.String()
}

// newFolder also gives the test a cache of its own.
func newFolder(t *testing.T, files map[string]string) string {
	folder, cache := t.TempDir(), t.TempDir()
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, cache)
	}
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return folder
}

// prepare returns the token file's path and contents.
func prepare(t *testing.T, e Encoder, path string) (where, contents string, notes []string) {
	t.Helper()
	file, notes, err := e.Prepare(path)
	require.NoError(t, err)
	raw, err := io.ReadAll(io.NewSectionReader(file, 0, file.Size))
	require.NoError(t, err)
	require.NoError(t, file.Close())
	return file.Path, string(raw), notes
}

func TestEachFormOfAFileGivesItsText(t *testing.T) {
	const records = "{\"id\": 1, \"text\": \"caf\\u00e9\\n\"}\n{\"text\": \"\"}\n\n{\"text\": \"two\"}"
	long := strings.Repeat("a", 2*sniffBytes)
	for name, c := range map[string]struct{ content, want string }{
		"plain.txt":        {"\ufeffone\r\n\xe9 two", "\ufeffone\r\n\xe9 two"},
		"packed.txt":       {gzipped(t, "one ", "two"), "one two"},
		"unpacked.txt.gz":  {"one", "one"},
		"little-endian":    {"\xff\xfeo\x00\xe9\x00", "oé"},
		"big-endian":       {gzipped(t, "\xfe\xff\x00o\x00\xe9"), "oé"},
		"records.jsonl":    {records, "café\n|two"},
		"records":          {records, "café\n|two"},
		"windows.JSONL":    {"\ufeff" + strings.ReplaceAll(records, "}\n", "}\r\n"), "café\n|two"},
		"long.json.gz":     {gzipped(t, `{"text": "`+long+`"}`), long},
		"about-braces.txt": {"{a} is a set", "{a} is a set"},
	} {
		path := filepath.Join(newFolder(t, map[string]string{name: c.content}), name)
		_, contents, notes := prepare(t, onBytes, path)
		assert.Equal(t, c.want, contents, name)
		assert.Empty(t, notes, name)
	}
}

func TestAFaultNamesItsFileAndLine(t *testing.T) {
	packed := gzipped(t, strings.Repeat(`{"text": "some words"}`+"\n", 20_000))
	for name, c := range map[string]struct{ content, want string }{
		"content.jsonl": {"{\"text\": \"a\"}\n\n{\"content\": \"b\", \"id\": 2}", `line 3 has no field "text", only ["content" "id"]`},
		"null.jsonl":    {`{"text": null}`, `line 1 has the "text" null, which is not a string`},
		"array.json":    {"[\n{\"text\": \"a\"}\n]", "line 1 is not a whole JSON object"},
		"latin.jsonl":   {"{\"text\": \"caf\xe9\"}", "line 1 is not UTF-8"},
		"cut.jsonl.gz":  {packed[:len(packed)/2], "the gzip file is cut short"},
		"cut.gz":        {packed[:5], "the gzip file is cut short"},
		"books.tgz":     {gzipped(t, strings.Repeat("\x00", 257)+"ustar  \x00"), "is a tar archive"},
		"fast.bz2":      {"BZh11AY&SYrest", "is compressed with bzip2"},
		"wide.txt":      {"\xff\xfe\x00\x00a\x00\x00\x00", "is in UTF-32"},
		"book.docx":     {"PK\x03\x04rest", "is a ZIP archive"},
	} {
		_, _, err := onBytes.Prepare(filepath.Join(newFolder(t, map[string]string{name: c.content}), name))
		assert.ErrorContains(t, err, name+": "+c.want)
		left, _ := filepath.Glob(filepath.Join(os.Getenv("XDG_CACHE_HOME"), "*", "*", "*"))
		assert.Empty(t, left, name)
	}
}

func TestAFolderIsReadInTheOrderOfItsNamesWithoutItsStrays(t *testing.T) {
	folder := newFolder(t, map[string]string{
		"b.txt": "three", "a/2.jsonl": `{"text": "two"}`, "a/1.gz": gzipped(t, "one"), "c/empty.txt": "",
		".DS_Store": "x", ".git/config": "x", "cover.png": "\x89PNG\x00", "runs/first/run.db": "", "runs/first/live.json": "{}",
	})
	require.NoError(t, os.Symlink("b.txt", filepath.Join(folder, "link.txt")))
	require.NoError(t, os.Symlink(".", filepath.Join(folder, "circle")))
	_, contents, notes := prepare(t, onBytes, folder)
	assert.Equal(t, "one|two|three|three", contents)
	assert.Equal(t, []string{"skipped " + filepath.Join(folder, ".DS_Store") + " and 4 more that are hidden or not text"}, notes)

	_, _, err := onBytes.Prepare(newFolder(t, map[string]string{".hidden": "x"}))
	assert.ErrorContains(t, err, "holds no text file")
}

func TestAPlainFileOfBytesIsItsOwnTokens(t *testing.T) {
	path := filepath.Join(newFolder(t, map[string]string{"odd": "a\x00b"}), "odd")
	where, _, notes := prepare(t, onBytes, path)
	assert.Equal(t, path, where)
	require.Len(t, notes, 1)
	assert.Contains(t, notes[0], "may not be text")
}

func TestTheCacheIsUsedMendedAndTrimmed(t *testing.T) {
	folder := newFolder(t, map[string]string{"a": "one", "b": "two"})
	where, want, _ := prepare(t, onBytes, folder)
	first, err := os.Stat(where)
	require.NoError(t, err)
	prepare(t, onBytes, folder)
	second, err := os.Stat(where)
	require.NoError(t, err)
	assert.True(t, os.SameFile(first, second), "it is tokenised once")

	for _, harm := range []func() error{
		func() error { return os.WriteFile(where, []byte("one|twO"), 0o666) },
		func() error { return os.Truncate(where, 2) },
		func() error { return os.RemoveAll(filepath.Dir(where)) },
	} {
		require.NoError(t, harm())
		again, contents, _ := prepare(t, onBytes, folder)
		assert.Equal(t, where, again)
		assert.Equal(t, want, contents)
	}

	_, contents, _ := prepare(t, Encoder{Tokenizer: onBytes.Tokenizer, Separator: []int32{'/'}}, folder)
	assert.Equal(t, "one/two", contents)
	require.FileExists(t, where)
	require.NoError(t, os.Chtimes(where, time.Time{}, time.Now().Add(-(30*24+1)*time.Hour)))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a"), []byte("One"), 0o666))
	_, contents, _ = prepare(t, onBytes, folder)
	assert.Equal(t, "One|two", contents)
	assert.NoFileExists(t, where)
}

func TestRunsThatStartTogetherShareTheCache(t *testing.T) {
	folder := newFolder(t, map[string]string{"a": strings.Repeat("one ", 100_000), "b": "two"})
	var runs errgroup.Group
	hashes := make([]string, 4)
	for i := range hashes {
		runs.Go(func() error {
			file, _, err := onBytes.Prepare(folder)
			if err != nil {
				return err
			}
			hashes[i] = file.SHA256
			return file.Close()
		})
	}
	require.NoError(t, runs.Wait())
	assert.Len(t, slices.Compact(hashes), 1)
	where, _, _ := prepare(t, onBytes, folder)
	entries, err := os.ReadDir(filepath.Dir(where))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestATokenisersIDsComeBackFromTheFile(t *testing.T) {
	definition, err := os.ReadFile("../../tokenizer/testdata/gpt2.json")
	require.NoError(t, err)
	bpe, err := tokenizer.Parse(definition)
	require.NoError(t, err)
	const text = "The whole café, 日本語  and 2345"
	want, err := bpe.Encode([]byte(text))
	require.NoError(t, err)
	require.Greater(t, slices.Max(want), int32(255))

	_, contents, _ := prepare(t, Encoder{Tokenizer: bpe}, filepath.Join(newFolder(t, map[string]string{"a": text}), "a"))
	got, err := open(contents, bpe.Size()).Read(0, 1000)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}
