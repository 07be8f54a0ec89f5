package train_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/lockstep/lockstep/cluster"
	"github.com/lockstep/lockstep/train"
)

func ExampleLoad() {
	folder, err := os.MkdirTemp("", "fruit")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()

	model, err := train.Load(trainOnFruit(folder))
	if err != nil {
		log.Panic(err)
	}
	predictions, _, err := model.Predict(
		map[string]string{"grams": "7", "colour": "red"},
		map[string]string{"grams": "160", "colour": "green"},
	)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(predictions[0].Label, predictions[1].Label)
	// Output: cherry apple
}

// trainOnFruit stands for "lockstep train --data fruit.csv --target fruit", and returns the run's folder.
func trainOnFruit(folder string) string {
	table, dir := filepath.Join(folder, "fruit.csv"), filepath.Join(folder, "run")
	rows := "grams,colour,fruit\n" + strings.Repeat("6,red,cherry\n9,red,cherry\n150,red,apple\n170,green,apple\n", 20)
	if err := os.WriteFile(table, []byte(rows), 0o666); err != nil {
		log.Panic(err)
	}
	job, _, err := train.ReadJob("", []string{"data.train=" + table, "data.target=fruit", "steps=50", "optimizer.lr=0.01"})
	if err != nil {
		log.Panic(err)
	}
	if _, err := cluster.Run(context.Background(), cluster.Config{Job: job, Dir: dir}, train.Factory()); err != nil {
		log.Panic(err)
	}
	return dir
}
