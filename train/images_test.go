package train

import (
	"fmt"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/model"
	"github.com/lockstep/lockstep/nn"
	"github.com/lockstep/lockstep/replica"
	"github.com/lockstep/lockstep/store"
)

// inImageFolder makes the working folder one with these files, each an image of one line that gets brighter.
func inImageFolder(t *testing.T, names ...string) {
	ownCache(t)
	t.Chdir(t.TempDir())
	var file strings.Builder
	require.NoError(t, png.Encode(&file, &image.Gray{Pix: []byte{0, 51, 255}, Stride: 3, Rect: image.Rect(0, 0, 3, 1)}))
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o777))
		write(t, ".", name, file.String())
	}
}

func TestAUsersKindGetsImagesThatOnlyTrainingAugments(t *testing.T) {
	inImageFolder(t, "train/a/1.png", "train/b/1.png", "val/a/1.png", "test/c/1.png")
	seen := map[bool]map[[3]float32]bool{false: {}, true: {}}
	kind := KindOf(model.NewKind("spy", struct{}{}, func(b model.Blueprint, _ struct{}) (model.Network, error) {
		assert.Equal(t, model.Image{Height: 1, Width: 3, Channels: 1}, b.Image)
		layers := nn.NewBuilder(b.Seed)
		out := layers.Linear("out", b.Features, b.Outputs)
		return model.Network{Params: layers.Params(), Forward: func(p model.Pass) nn.Value {
			assert.Equal(t, []int{p.Rows, 1, 3, 1}, p.Images.Tensor().Dims())
			for line := range slices.Chunk(model.Floats(p.Images), 3) {
				seen[p.Training][[3]float32(line)] = true
			}
			return out.Forward(p.Tape, p.Features)
		}}, layers.Err()
	}))
	job, notes, err := ParseJob("", []string{"data.train=.", "model.kind=spy", "data.flip=true", "epochs=10", "replicas=1"}, kind)
	require.NoError(t, err)
	assert.Regexp(t, `^training on .*train, and validating on .*val; .*test is left for "lockstep eval"$`, notes[0])
	clear(seen[false]) // The trial pass validates on rows of training.
	_, err = replica.Simulate(t.Context(), replica.Simulation{Job: job}, Factory(kind))
	require.NoError(t, err)
	assert.Equal(t, map[bool]map[[3]float32]bool{false: {{0, 0.2, 1}: true}, true: {{0, 0.2, 1}: true, {1, 0.2, 0}: true}}, seen)
}

func TestKeysOfImagesAreRefusedByNameWhereTheyDoNotApply(t *testing.T) {
	inImageFolder(t, "photos/a/1.png", "photos/b/1.png", "others/c/1.png")
	require.NoError(t, os.Mkdir("texts", 0o777))
	write(t, "texts", "rows.csv", tableOf(examples(9)))
	require.NoError(t, os.Mkdir("notes", 0o777))
	write(t, "notes", "today.txt", "Some words.")
	const table, photos = "data.train=texts/rows.csv data.target=y ", "data.train=photos "
	const large = photos + "data.image_size=512 model.stem=3x3 model.channels=[1024]"
	for sets, want := range map[string]string{
		table + "data.flip=true":                             "data.flip is for images, but ",
		table + "data.shift=1":                               "data.shift is for images, but ",
		table + "model.kind=cnn":                             `model.kind = "cnn" is for images, but `,
		table + "data.image_size=8":                          "data.image_size is for a folder of images",
		"data.train=texts":                                   `data.target is missing`,
		"data.train=notes":                                   `for a folder of text, set data.task = "language"`,
		"data.train=texts data.task=language data.flip=true": "data.flip is for images, and not for",
		photos + "data.target=y":                             "data.target is for a table or an array, but data.train is a folder",
		photos + "data.task=regression":                      "the subfolders of a folder of images are classes",
		photos + "data.validation=texts/rows.csv":            "data.validation must be a folder of images",
		photos + "data.validation=others":                    `none of its labels, such as "c", is in `,
		photos + "data.shift=1":                              "must be less than the images' shorter side, 1",
		photos + "model.blocks=[1,2]":                        "model.blocks lists 2 stages, but model.channels lists 3",
		large:                                                "use smaller images",
		photos + "data.shift=-1":                             "data.shift must be from 0 to 2048",
		photos + "data.image_size=0":                         "data.image_size must be from 1 to 2048",
		photos + "data.image_size=[8,8,3]":                   "data.image_size must be one number, or two as [height, width]",
	} {
		_, _, err := ParseJob("", strings.Fields(sets))
		assert.ErrorContains(t, err, want, sets)
	}
}

func TestAFoldersDefaultsSuitItAndAreStored(t *testing.T) {
	var names []string
	for i := range 30 {
		names = append(names, fmt.Sprintf("%d/%d.png", i%2, i))
	}
	inImageFolder(t, names...)
	read := func(source, sets string) (store.Job, string) {
		job, notes, err := ParseJob(source, strings.Fields("data.train=. data.image_size=28 "+sets))
		require.NoError(t, err)
		return job, strings.Join(notes, "\n")
	}
	job, _ := read("", "")
	assert.Subset(t, job.Keys(), map[string]string{"model.kind": `"resnet"`, "replicas": "3", "data.shift": "2", "data.image_size": "[28, 28]"})
	assert.NotContains(t, job.Keys(), "data.flip")
	stored, _ := read(job.Source, "")
	assert.Equal(t, job.Keys(), stored.Keys())
	plain, _ := read(job.Source, "model.kind=mlp")
	assert.NotContains(t, plain.Keys(), "model.channels")

	deeper, _ := read("", "model.blocks=[1,2,3]")
	assert.Subset(t, deeper.Keys(), map[string]string{"model.blocks": "[1, 2, 3]", "model.channels": "[16, 32, 64]"})

	job, notes := read("", "replicas=8 data.shift=0")
	assert.Contains(t, notes, "8 replicas share only 24")
	assert.NotContains(t, job.Keys(), "data.shift")
}
