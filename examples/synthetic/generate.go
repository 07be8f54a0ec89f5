//go:build ignore

// This program writes the synthetic tables in its folder: go run generate.go
//
// No row comes from a real person. A score on these tables shows that a model learns, and no more.
package main

import (
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"strings"
)

var random = rand.New(rand.NewPCG(1, 2))

func main() {
	write("tickets", "text,billing,delivery,defect,urgent", tickets(1000))
	write("ratings", "user,film,stars", ratings(120, 80))
}

// write keeps a tenth of the rows for testing.
func write(name, header string, rows []string) {
	random.Shuffle(len(rows), func(i, j int) { rows[i], rows[j] = rows[j], rows[i] })
	for file, part := range map[string][]string{name + "-test.csv": rows[:len(rows)/10], name + ".csv": rows[len(rows)/10:]} {
		if err := os.WriteFile(file, []byte(header+"\n"+strings.Join(part, "\n")+"\n"), 0o666); err != nil {
			log.Fatal(err)
		}
	}
}

func pick(choices ...string) string { return choices[random.IntN(len(choices))] }

// tickets have a phrase for each of their tags. One tag in fifty is wrong.
func tickets(count int) (rows []string) {
	phrases := [][]string{
		{"I was charged twice", "the invoice is wrong", "where is my refund", "my card was declined"},
		{"the parcel is late", "it went to the wrong address", "the courier never came", "where is my order"},
		{"the screen is cracked", "it will not start", "a part is missing", "the battery is dead"},
		{"I need it today", "please hurry", "this cannot wait", "call me at once"},
	}
	for range count {
		text, tags := []string{pick("hello", "hi there", "dear team", "good morning")}, ""
		for _, tag := range random.Perm(len(phrases)) {
			if random.IntN(3) == 0 {
				text = append(text, pick(phrases[tag]...))
			}
		}
		line := strings.Join(append(text, pick("thanks", "regards", "thank you", "bye")), ". ")
		for _, choices := range phrases {
			tagged := random.IntN(50) == 0
			for _, phrase := range choices {
				tagged = tagged != strings.Contains(line, phrase)
			}
			tags += map[bool]string{false: ",no", true: ",yes"}[tagged]
		}
		rows = append(rows, line+tags)
	}
	return rows
}

// ratings follow from a bias and two hidden factors of each user and film, and from noise. Each user rates about half the films.
func ratings(users, films int) (rows []string) {
	traits := make([][3]float64, users+films)
	for i := range traits {
		traits[i] = [3]float64{0.3 * random.NormFloat64(), 0.8 * random.NormFloat64(), 0.8 * random.NormFloat64()}
	}
	for user, u := range traits[:users] {
		for film, f := range traits[users:] {
			if stars := 3 + u[0] + f[0] + u[1]*f[1] + u[2]*f[2] + 0.3*random.NormFloat64(); random.IntN(2) == 0 {
				rows = append(rows, fmt.Sprintf("%d,%d,%v", 1+user, 1+film, min(max(math.Round(stars), 1), 5)))
			}
		}
	}
	return rows
}
