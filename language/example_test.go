package language_test

import (
	"context"
	"log"
	"os"

	"github.com/lockstep/lockstep/language"
)

// The run comes from "lockstep train --data book.txt --set data.task=language --run runs/book".
func Example() {
	book, err := language.Load("runs/book")
	if err != nil {
		log.Fatal(err)
	}
	options := language.Options{Tokens: 200, Temperature: 0.8}
	if err := book.Generate(context.Background(), os.Stdout, "Once upon", options); err != nil {
		log.Fatal(err)
	}
}
