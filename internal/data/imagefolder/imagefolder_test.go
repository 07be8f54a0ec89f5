package imagefolder

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/data"
	"github.com/lockstep/lockstep/internal/data/encode"
	"github.com/lockstep/lockstep/internal/data/pixels"
)

var (
	red  = color.RGBA{255, 0, 0, 255}
	grey = color.Gray{51}
)

func plain(c color.Color, height, width int) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	draw.Draw(picture, picture.Rect, image.NewUniform(c), image.Point{}, draw.Src)
	return picture
}

func asPNG(t testing.TB, picture image.Image) string {
	var file strings.Builder
	require.NoError(t, png.Encode(&file, picture))
	return file.String()
}

func asJPEG(t testing.TB, picture image.Image) string {
	var file strings.Builder
	require.NoError(t, jpeg.Encode(&file, picture, &jpeg.Options{Quality: 100}))
	return file.String()
}

// newFolder also gives the test a cache of its own.
func newFolder(t *testing.T, files map[string]string) string {
	home, folder := t.TempDir(), t.TempDir()
	for _, variable := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(variable, home)
	}
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o666))
	}
	return folder
}

func prepare(t *testing.T, folder string, size []int) (Prepared, data.File) {
	p, err := Prepare(folder, size, AnyImages)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.File.Close()) })
	return p, data.File{Name: folder, Content: io.NewSectionReader(p.File, 0, p.File.Size)}
}

func load(t *testing.T, folder string, size []int) (Prepared, *data.Dataset) {
	p, file := prepare(t, folder, size)
	dataset, err := data.Load(data.Config{Train: []data.File{file}, Options: data.Options{ImageSize: p.Size}, ValidationFraction: 0.5})
	require.NoError(t, err)
	return p, dataset
}

func gather(t *testing.T, set data.Set) (b encode.Batch) {
	rows := make([]int32, set.Len())
	for i := range rows {
		rows[i] = int32(i)
	}
	require.NoError(t, set.Gather(&b, rows))
	return b
}

func TestAFolderIsReadAsPeopleHaveIt(t *testing.T) {
	one := asPNG(t, plain(red, 3, 5))
	folder := newFolder(t, map[string]string{
		"red/a.PNG": one, "red/lies.jpg": one, "red/deep/er/no ending": one, "red/._a.PNG": "\x00\x05", "red/Thumbs.db": "x",
		"red/b.HEIC": "\x00\x00\x00\x18ftypheic", "red/c.jpg": "RIFF\xff\n\x00\x00WEBP", "cover.png": one,
		"gre\u0301y/a.JPEG": asJPEG(t, plain(grey, 40, 30)), "none/notes.txt": "BMI,age,height", "__MACOSX/red/a.png": "x", "run/run.db": "",
	})
	require.NoError(t, os.Symlink("a.JPEG", filepath.Join(folder, "gre\u0301y", "link.jpg")))
	require.NoError(t, os.Symlink("deep", filepath.Join(folder, "red", "again")))
	require.NoError(t, os.Symlink("..", filepath.Join(folder, "red", "up")))
	p, dataset := load(t, folder, []int{1, 1})
	assert.Equal(t, []string{
		"skipped ./red/up: a link that leads in a circle",
		"skipped ./__MACOSX and 1 more: hidden",
		"skipped ./cover.png: in no class's subfolder",
		"skipped ./red/b.HEIC: in the format HEIC, which must be converted to PNG or JPEG",
		"skipped ./red/c.jpg: in the format WebP, which must be converted to PNG or JPEG",
		"skipped ./none/notes.txt and 2 more: not an image",
		"warning: ./none has no image, and is left out",
	}, strings.Split(filepath.ToSlash(strings.ReplaceAll(strings.Join(p.Notes, "\n"), folder, ".")), "\n"))
	assert.Equal(t, []string{"gr\u00e9y", "red"}, dataset.Encoder.Classes())
	assert.Equal(t, []int{1, 2}, dataset.Train.ClassCounts(), "each class is split on its own")
	b := gather(t, dataset.Validation)
	assert.Equal(t, []int32{0, 1, 1}, b.Labels)
	assert.Equal(t, []float32{0.2, 0.2, 0.2, 1, 0, 0, 1, 0, 0}, b.Features)
}

func TestAllGreyGivesOneChannelAndValidationFollowsTraining(t *testing.T) {
	folder := newFolder(t, map[string]string{
		"train/10/a.png": asPNG(t, plain(grey, 2, 2)), "train/9/a.jpg": asJPEG(t, plain(color.White, 2, 2)),
		"val/10/a.png": asPNG(t, plain(red, 2, 2)), "val/11/a.png": asPNG(t, plain(red, 2, 2)),
	})
	size := []int{1, 2}
	_, train := prepare(t, filepath.Join(folder, "train"), size)
	_, validation := prepare(t, filepath.Join(folder, "val"), size)
	dataset, err := data.Load(data.Config{Train: []data.File{train}, Validation: []data.File{validation}, Options: data.Options{ImageSize: size}})
	require.NoError(t, err)
	assert.Equal(t, pixels.Shape{Height: 1, Width: 2, Channels: 1}, dataset.Encoder.Image())
	assert.Equal(t, []string{"9", "10"}, dataset.Encoder.Classes())
	assert.Equal(t, []float32{0.2, 0.2, 1, 1}, gather(t, dataset.Train).Features)
	b := gather(t, dataset.Validation)
	assert.Equal(t, slices.Repeat([]float32{76.0 / 255}, 4), b.Features)
	assert.Equal(t, []int32{1, -1}, b.Labels)
	assert.Contains(t, dataset.Notes[len(dataset.Notes)-1], `a label unseen in training, such as "11"`)
}

func TestTheDefaultSizeSuitsTheImages(t *testing.T) {
	for _, c := range []struct {
		sizes [][2]int
		want  []int
	}{
		{[][2]int{{28, 28}, {28, 28}}, []int{28, 28}},
		{[][2]int{{20, 90}}, []int{20, 90}},
		{[][2]int{{100, 400}}, []int{32, 128}},
		{[][2]int{{300, 200}, {200, 300}}, []int{64, 64}},
		{[][2]int{{4, 4}, {16, 25}, {300, 300}}, []int{20, 20}},
	} {
		files := map[string]string{}
		for i, size := range c.sizes {
			files[fmt.Sprint(i, ".png")] = asPNG(t, plain(red, size[0], size[1]))
		}
		p, dataset := load(t, newFolder(t, files), nil)
		assert.Equal(t, c.want, p.Size)
		assert.Empty(t, dataset.Encoder.Targets(), "a flat folder has no labels")
	}
}

func pngChunk(kind string, content []byte) string {
	chunk := append(binary.BigEndian.AppendUint32(nil, uint32(len(content))), kind+string(content)...)
	return string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
}

func exif(order binary.AppendByteOrder, orientation uint16) []byte {
	tiff := order.AppendUint32(order.AppendUint16([]byte(map[string]string{"BigEndian": "MM", "LittleEndian": "II"}[order.String()]), 42), 8)
	tiff = order.AppendUint16(tiff, 2)
	for _, tag := range [][2]uint16{{0x0100, 6}, {0x0112, orientation}} {
		tiff = append(order.AppendUint16(order.AppendUint32(order.AppendUint16(order.AppendUint16(tiff, tag[0]), 3), 1), tag[1]), 0, 0)
	}
	return tiff
}

// afterPNGHeader is where a second chunk may stand.
const afterPNGHeader = 33

func rotated(t testing.TB, orientation uint16) (inPNG, inJPEG string) {
	stored := &image.Gray{Pix: []byte{0, 40, 80, 120, 160, 200}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}
	p, j := asPNG(t, stored), asJPEG(t, stored)
	segment := func(content string) string {
		return string(binary.BigEndian.AppendUint16([]byte{0xff, 0xe1}, uint16(len(content)+2))) + content
	}
	return p[:afterPNGHeader] + pngChunk("eXIf", exif(binary.BigEndian, orientation)) + p[afterPNGHeader:],
		j[:2] + segment("<xmp/>") + segment("Exif\x00\x00"+string(exif(binary.LittleEndian, orientation))) + j[2:]
}

func TestTheRotationTagIsFollowed(t *testing.T) {
	// The stored picture has the rows 012 and 345.
	for orientation, want := range []string{"012 345", "012 345", "210 543", "543 210", "345 012", "03 14 25", "30 41 52", "52 41 30", "25 14 03", "012 345"} {
		inPNG, inJPEG := rotated(t, uint16(orientation))
		for _, content := range []string{inPNG, inJPEG} {
			p, dataset := load(t, newFolder(t, map[string]string{"a": content}), nil)
			var got []byte
			for line := range slices.Chunk(gather(t, dataset.Train).Features, p.Size[1]) {
				for _, value := range line {
					got = append(got, '0'+byte((value*255+20)/40))
				}
				got = append(got, ' ')
			}
			assert.Equal(t, want+" ", string(got), "orientation %d", orientation)
		}
	}
}

func FuzzNoEXIFPanics(f *testing.F) {
	inPNG, inJPEG := rotated(f, 6)
	for cut := range 90 {
		f.Add([]byte(inPNG[:cut]))
		f.Add([]byte(inJPEG[:cut]))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, found := range [][]byte{exifOfPNG(bytes.NewReader(file)), exifOfJPEG(bytes.NewReader(file)), file} {
			assert.Len(t, orientationOf(found).upright(make([]byte, 18), 2, 3), 18)
		}
	})
}

func TestBrokenImagesAreNamedAndLeaveNothingInTheCache(t *testing.T) {
	good, photo := asPNG(t, plain(red, 9, 9)), asJPEG(t, plain(red, 64, 64))
	huge := good[:8] + pngChunk("IHDR", []byte("\x00\x01\x00\x00\x00\x01\x00\x00\x08\x02\x00\x00\x00")) + good[afterPNGHeader:]
	folder := newFolder(t, map[string]string{
		"a/good.png": good, "a/1.png": "", "a/2\x1b.jpg": "<html>", "a/3.jpg": photo[:len(photo)-20], "b/4.png": huge, "b/6.png": good[:50], "b/7.png": good[:9],
	})
	require.NoError(t, os.Symlink("gone", filepath.Join(folder, "b", "5.png")))
	_, err := Prepare(folder, nil, TwoClasses)
	require.Error(t, err)
	for _, part := range []string{
		"7 images are broken: ", "1.png holds neither PNG nor JPEG", `2\x1b.jpg" holds neither`, "3.jpg ", "5.png cannot be read", "; and 2 more",
		"4.png is 65536 pixels high and 65536 wide, and the limit is 65536 on a side and 268435456 in all",
	} {
		assert.Contains(t, err.Error(), part)
	}
	home, err := os.UserCacheDir()
	require.NoError(t, err)
	left, err := os.ReadDir(filepath.Join(home, "lockstep", "images"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

// Pillow wrote the file, with progressive=True, subsampling=2 and restart_marker_rows=1.
func TestASoundJPEGThatGoCannotReadIsNotCalledInvalid(t *testing.T) {
	content, err := os.ReadFile("testdata/restarts.jpg")
	require.NoError(t, err)
	_, err = Prepare(newFolder(t, map[string]string{"1.jpg": string(content)}), nil, AnyImages)
	assert.ErrorContains(t, err, "1.jpg is a progressive JPEG with restart markers")
}

func TestAFolderWithoutTwoClassesIsExplained(t *testing.T) {
	good := asPNG(t, plain(red, 1, 1))
	for want, files := range map[string]map[string]string{
		"holds no PNG or JPEG file; skipped ":                        {"a/1.gif": "GIF89a"},
		"put each class's images into a subfolder":                   {"1.png": good},
		"a classifier needs two subfolders with images":              {"a/1.png": good, "b/1.txt": ""},
		"if the subfolders of that are the classes, give it as the ": {"all/a/1.png": good, "all/b/1.png": good},
	} {
		_, err := Prepare(newFolder(t, files), nil, TwoClasses)
		assert.ErrorContains(t, err, want)
	}
}

func TestADividedDataSetIsToldFromClasses(t *testing.T) {
	for folders, want := range map[string]Splits{
		"Train/a valid/a test/a extra/a": {"Train", "valid", "test"},
		"seg_train/seg_train seg_test/a": {filepath.Join("seg_train", "seg_train"), "", "seg_test"},
		"training_set/a .git/a":          {"training_set", "", ""},
		"train/a bus/a":                  {},
		"strain/a test/a":                {},
	} {
		files := map[string]string{}
		for name := range strings.FieldsSeq(folders) {
			files[name+"/file"] = ""
		}
		t.Chdir(newFolder(t, files))
		got, found := FindSplits(".")
		if assert.Equal(t, want != Splits{}, found, folders); found {
			assert.Equal(t, want, got)
		}
	}
}

func TestAFolderIsDecodedOnceAndItsFingerprintIsThatOfPixelsAndLabels(t *testing.T) {
	noise := image.NewNRGBA(image.Rect(0, 0, 37, 23))
	for i := range noise.Pix {
		noise.Pix[i] = byte(i * i / 7)
	}
	folder, size := newFolder(t, map[string]string{"a/1.png": asPNG(t, noise), "b/1.jpg": asJPEG(t, noise)}), []int{30, 10}
	first, _ := prepare(t, folder, size)
	assert.Equal(t, "92aaed890ca5a3e4a5c981a5c11b80baa4e7e48523d79aadb0fe1d618eea67fe", first.File.SHA256, "other pixels would stop every stored run from resuming")
	before, err := os.Stat(first.File.Path)
	require.NoError(t, err)
	require.NoError(t, os.Rename(filepath.Join(folder, "a", "1.png"), filepath.Join(folder, "a", "2.png")))
	again, _ := prepare(t, folder, size)
	after, err := os.Stat(again.File.Path)
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after))

	require.NoError(t, os.Rename(filepath.Join(folder, "b"), filepath.Join(folder, "c")))
	renamed, _ := prepare(t, folder, size)
	require.NoError(t, os.WriteFile(filepath.Join(folder, "a", "2.png"), []byte(asPNG(t, plain(red, 1, 1))), 0o666))
	edited, dataset := load(t, folder, size)
	assert.Len(t, map[string]bool{first.File.SHA256: true, renamed.File.SHA256: true, edited.File.SHA256: true}, 3)

	require.NoError(t, os.Truncate(edited.File.Path, 10))
	assert.ErrorContains(t, dataset.Train.Gather(new(encode.Batch), []int32{0}), "has changed since the run began")
}

func TestAReaderGivesTheRowsOfTrainingWithTheirNames(t *testing.T) {
	files := map[string]string{}
	for i := range 100 {
		files[fmt.Sprintf("%d/%03d.png", i/50, i)] = asPNG(t, plain(color.RGBA{byte(i), 0, 9, 255}, 1+i%3, 4))
	}
	folder := newFolder(t, files)
	_, file := prepare(t, folder, []int{2, 3})
	dataset, err := data.Load(data.Config{Train: []data.File{file}, Validation: []data.File{file}, Options: data.Options{ImageSize: []int{2, 3}}})
	require.NoError(t, err)
	want := gather(t, dataset.Validation)

	require.NoError(t, os.WriteFile(filepath.Join(folder, "0", "007b.png"), nil, 0o666))
	r, err := Open(folder, dataset.Encoder, true)
	require.NoError(t, err)
	var got, b encode.Batch
	for _, err := r.Rows.Next(&b, 30); err == nil; _, err = r.Rows.Next(&b, 30) {
		names := r.TakeNames()
		require.Len(t, names, b.Rows)
		assert.Equal(t, fmt.Sprintf("%d/%03d.png", len(got.Labels)/50, len(got.Labels)), names[0])
		got.Features, got.Labels = append(got.Features, b.Features...), append(got.Labels, b.Labels...)
	}
	assert.Equal(t, want.Features, got.Features)
	assert.Equal(t, want.Labels, got.Labels)
	assert.ErrorContains(t, r.Faults(), "007b.png holds neither")
}
