package cli_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lockstep/lockstep/internal/programs/weights"
	"github.com/lockstep/lockstep/internal/testing/testbed"
)

// withSamples returns a folder with the tables that are easy to misread, and a cache of its own.
func withSamples(t *testing.T) folder {
	f := newFolder(t)
	require.NoError(t, os.CopyFS(f.Path, os.DirFS(testbed.Path("internal/data/testdata/misread"))))
	home := filepath.Join(f.Path, "cache")
	return f.with("XDG_CACHE_HOME="+home, "HOME="+home, "LocalAppData="+home)
}

// trainOn trains on a table whose target is y, with the keys that sets has between spaces.
func (f folder) trainOn(table, run, sets string) testbed.Outcome {
	f.T.Helper()
	args := []string{"train", "--data", table, "--target", "y", "--run", run, "--json"}
	for set := range strings.FieldsSeq(sets) {
		args = append(args, "--set", set)
	}
	return f.run(args...)
}

func (f folder) weights(path string) weights.Set {
	set, err := weights.Read(filepath.Join(f.Path, path))
	require.NoError(f.T, err)
	return set
}

func TestAModelThatIsTrainedFurtherKeepsItsPreprocessing(t *testing.T) {
	t.Parallel()
	f := withSamples(t)
	f.trainOn("jan.csv", "jan", "steps=30 optimizer.lr=0.05 model.hidden=[5,6]")
	want := f.run("predict", "jan", "cities.csv").Lines
	f.run("export", "jan", "-o", "jan.safetensors")
	f.run("export", "jan", "-o", "jan.npz")
	for i, init := range []string{"jan", "jan.safetensors", "jan.npz"} {
		run := fmt.Sprint("feb", i)
		notes := f.trainOn("feb.csv", run, "steps=2 optimizer.lr=0 model.init="+init).Stderr
		assert.Contains(t, notes, `such as "Athens", counts as unknown in 84 rows`)
		assert.Equal(t, want, f.run("predict", run, "cities.csv").Lines, init)
	}

	// The new run outlives a change of the one that it began with, and its cached weights can be made again.
	f.dropCache()
	f.run("verify", "feb0", "--from-start")
	f.run("train", "--run", "jan", "--set", "steps=31")
	f.trainOn("feb.csv", "feb0", "steps=3 optimizer.lr=0 model.init=jan")
	assert.Equal(t, want, f.run("predict", "feb0", "cities.csv").Lines)

	bare := f.weights("jan.safetensors")
	bare.Metadata = nil
	var file strings.Builder
	require.NoError(t, bare.WriteSafetensors(&file))
	f.Write("bare.safetensors", file.String())
	notes := f.trainOn("feb.csv", "bare", "steps=1 optimizer.lr=0 model.hidden=[5,6] model.init=bare.safetensors").Stderr
	assert.Contains(t, notes, `column "city": category, 3 values`, "weights without our metadata get a new preprocessing")
	assert.Equal(t, bare.SHA256(), f.weights("bare").SHA256())

	f.Write("towns.csv", "town,y\nBern,1\nCork,2\n")
	assert.Contains(t, f.refuses("train --data towns.csv --target y --set model.init=jan"), `for model.init, has no column "city"`)
	assert.Contains(t, f.refuses("train --data feb.csv --target y --set model.init=jan --set data.columns.city=text"), "a model keeps its preprocessing")
}

func TestNewClassesGetANewOutputLayer(t *testing.T) {
	t.Parallel()
	f := withSamples(t)
	f.Write("old.csv", "x,y\n"+strings.Repeat("1,bee\n2,dog\n3,fox\n", 5))
	f.trainOn("old.csv", "old", "steps=3 model.hidden=[4]")
	old := f.weights("old").Tensors
	const rowBytes = 4 * 4
	for labels, want := range map[string]struct {
		classes, note string
		kept          map[int]int // the old row of each new one
	}{
		"fox bee fox":   {"bee dog fox", "is kept", map[int]int{0: 0, 1: 1, 2: 2}},
		"ant fox cat":   {"ant bee cat dog fox", `new classes, "ant", "cat", so the model gets a new output layer`, map[int]int{1: 0, 3: 1, 4: 2}},
		"red green tan": {"green red tan", "its values are not the classes of model.init, so the model gets a new output layer", nil},
	} {
		names := strings.Fields(labels)
		f.Write("new.csv", "more,x,y\n"+strings.Repeat(fmt.Sprintf("7,1,%s\n8,2,%s\n9,3,%s\n", names[0], names[1], names[2]), 5))
		notes := f.trainOn("new.csv", names[0], "steps=1 optimizer.lr=0 model.init=old").Stderr
		assert.Contains(t, notes, want.note)
		assert.Contains(t, notes, `column "more": left out, as model.init was not trained on that`)
		assert.Equal(t, "prediction,probability_"+strings.ReplaceAll(want.classes, " ", ",probability_"), f.run("predict", names[0], "new.csv").Lines[0])
		now := f.weights(names[0]).Tensors
		assert.Equal(t, old["0.weight"].Bytes(), now["0.weight"].Bytes())
		for row := range now["2.weight"].Dim(0) {
			got := string(now["2.weight"].Bytes()[row*rowBytes:][:rowBytes])
			if from, isKept := want.kept[row]; isKept {
				assert.Equal(t, string(old["2.weight"].Bytes()[from*rowBytes:][:rowBytes]), got, labels)
			} else {
				assert.NotContains(t, string(old["2.weight"].Bytes()), got, labels)
			}
		}
	}
	f.Write("sizes.csv", "x,y\n1,0.5\n2,1.5\n3,4.5\n")
	assert.Contains(t, f.trainOn("sizes.csv", "sizes", "steps=1 data.task=regression model.init=old").Stderr, "new output layer")
}

func TestAModelOfImagesIsTrainedFurtherAtItsOwnSize(t *testing.T) {
	t.Parallel()
	f := newPhotos(t)
	f.run("train", "--data", "photos", "--run", "first", "--set", "steps=1", "--set", "model.kind=cnn", "--set", "data.image_size=6", "--set", "model.channels=[3]")
	f.writeImage("photos/blank/1.png", stripes("neither", 30))
	notes := f.run("train", "--data", "photos", "--run", "second", "--set", "steps=1", "--set", "optimizer.lr=0", "--set", "model.init=first").Stderr
	assert.Contains(t, notes, "data.image_size = [6, 6]")
	assert.Contains(t, notes, `new classes, "blank"`)
	assert.Equal(t, f.weights("first").Tensors["0.weight"].Bytes(), f.weights("second").Tensors["0.weight"].Bytes())
}

func TestALanguageModelStartsFromARunAsFromItsExport(t *testing.T) {
	t.Parallel()
	f := newTextJob(t)
	f.run("train", "text.toml", "--run", "first", "--set", "steps=2")
	f.run("export", "first", "-o", "first.safetensors")
	from := func(init string) string {
		return f.run("train", "text.toml", "--set", "steps=2", "--set", "model.init="+init, "--json").Done().Hash
	}
	assert.Equal(t, from("first.safetensors"), from("first"))
}
