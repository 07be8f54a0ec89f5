package cli_test

import (
	"fmt"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/serve"
)

// stripes returns a picture of one of the classes "across" and "down".
func stripes(class string, side int) image.Image {
	picture := image.NewRGBA(image.Rect(0, 0, side, side))
	for i := range side * side {
		x, y := i%side, i/side
		along := map[string]int{"across": y, "down": x}[class]
		picture.Set(x, y, color.RGBA{byte(along * 4 / side % 2 * 255), byte(side), 0, 255})
	}
	return picture
}

func (f folder) writeImage(name string, picture image.Image) {
	var file strings.Builder
	require.NoError(f.T, png.Encode(&file, picture))
	f.Write(name, file.String())
}

func newPhotos(t *testing.T) folder {
	f := newFolder(t)
	for _, class := range []string{"across", "down"} {
		for side := 8; side < 18; side++ {
			f.writeImage(fmt.Sprintf("photos/%s/%d.png", class, side), stripes(class, side))
		}
	}
	home := filepath.Join(f.Path, "cache")
	return f.with("XDG_CACHE_HOME="+home, "HOME="+home, "LocalAppData="+home)
}

func TestAFolderOfImagesTrainsPredictsAndEvaluatesWithNoOtherKey(t *testing.T) {
	t.Parallel()
	f := newPhotos(t)
	f.Write("photos/notes.txt", "hello")
	trained := f.run("train", "--data", "photos", "--run", "run", "--workers", "1")
	assert.Contains(t, trained.Stderr, "notes.txt: not an image")
	assert.Contains(t, trained.Stderr, "20 images, in colour, at data.image_size = [13, 13]")
	assert.Regexp(t, `rows +20\naccuracy +1\n`, f.run("eval", "run", "photos").Stdout())

	f.writeImage("new/=b.png", stripes("down", 40))
	f.writeImage("new/a/1.jpg", stripes("across", 30))
	predicted := f.run("predict", "run", "new")
	assert.Regexp(t, `^file,prediction,probability_across,probability_down\n'=b.png,down,.*\na/1.jpg,across,.*$`, predicted.Stdout())
	assert.Equal(t, predicted.Lines[:2], f.run("predict", "run", "new/=b.png").Lines, "alone and in a batch")

	f.run("export", "run", "-o", "model.safetensors")
	served, err := serve.Load(filepath.Join(f.Path, "model.safetensors"))
	require.NoError(t, err)
	answers, err := served.PredictImage(stripes("down", 40), stripes("across", 30))
	require.NoError(t, err)
	assert.Equal(t, predicted.Lines[2], fmt.Sprintf("a/1.jpg,%s,%v,%v", answers[1].Label, answers[1].Probabilities[0], answers[1].Probabilities[1]))
	alone, err := served.PredictImage(stripes("down", 40))
	require.NoError(t, err)
	assert.Equal(t, answers[:1], alone)

	f.Write("new/a/0.png", "")
	broken := f.start("predict", "run", "new").Wait()
	assert.Equal(t, predicted.Lines, broken.Lines, "a broken image costs no other its row")
	assert.Equal(t, 2, broken.Status)
	assert.Contains(t, broken.Stderr, "0.png holds neither PNG nor JPEG")

	require.NoError(t, os.RemoveAll(filepath.Join(f.Path, "new", "a")))
	for want, args := range map[string][]string{
		"has no subfolders with images":             {"eval", "run", "photos/down"},
		"a subfolder must be named after its class": {"eval", "run", "."},
		"is one image, with no known class":         {"eval", "run", "new/=b.png"},
		"is neither NPY nor IDX":                    {"predict", "run", "photos/notes.txt"},
		"is a folder, not a job file":               {"train", "photos"},
		"fotos":                                     {"train", "--data", "fotos"},
		"--labels is for arrays":                    {"eval", "run", "photos", "--labels", "x"},
		"is one image; give --data a folder":        {"train", "--data", "new/=b.png"},
	} {
		refused := f.start(args...).Wait()
		assert.Equal(t, 2, refused.Status)
		assert.Contains(t, refused.Stderr, want)
	}
}

func TestARunOnImagesResumesAndVerifiesWithoutItsCache(t *testing.T) {
	t.Parallel()
	f := newPhotos(t)
	f.Write("job.toml", `steps = 6
batch = 5
replicas = 2
data = {train = "photos", validation = "photos", image_size = 8, flip = true, shift = 1}
model.channels = [4]`)
	dropCache := func() { require.NoError(t, os.RemoveAll(filepath.Join(f.Path, "cache"))) }
	whole := f.run("train", "job.toml", "--run", "whole", "--workers", "2", "--json")
	f.run("train", "job.toml", "--run", "run", "--workers", "1", "--set", "steps=3")
	dropCache()
	assert.Equal(t, whole.Done().Hash, f.run("train", "--run", "run", "--workers", "1", "--set", "steps=6", "--json").Done().Hash)

	dropCache()
	require.NoError(t, os.Rename(filepath.Join(f.Path, "photos"), filepath.Join(f.Path, "moved")))
	assert.Contains(t, f.start("verify", "run").Wait().Stderr, "is not there or gives other pixels now")
	assert.Contains(t, f.run("verify", "run", "--from-start", "--data", "moved").Stdout(), "Verified")
}
