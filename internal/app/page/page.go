// Package page serves the web page of lockstep ui: embedded files, and the JSON that they ask for.
package page

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/lockstep/lockstep/runview"
	"github.com/lockstep/lockstep/store"
)

//go:embed assets
var assets embed.FS

// policy lets the page load its own files alone, and has the browser refuse to parse any string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

var errBadRequest = errors.New("bad request")

// Run is a run to show, and the name to show it by.
type Run struct {
	Name string
	View *runview.Run
}

// Listen listens on a HOST:PORT, which must be on loopback, as the page asks for no password.
func Listen(address string) (net.Listener, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	if !isLoopback(host) {
		return nil, fmt.Errorf("%q is not on loopback, as 127.0.0.1:8080 is; from another machine, forward the port with ssh -L", address)
	}
	return net.Listen("tcp", address)
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Handler serves the page for runs, which stay the caller's to close.
func Handler(runs []Run) http.Handler {
	var shown []*shownRun
	mux := http.NewServeMux()
	for i, run := range runs {
		s := &shownRun{Run: run, series: map[string]*series{}}
		shown = append(shown, s)
		mux.Handle(fmt.Sprintf("GET /api/runs/%d/timeline", i), asJSON(s.timeline))
		mux.Handle(fmt.Sprintf("GET /api/runs/%d/series", i), asJSON(s.readSeries))
	}
	mux.Handle("GET /api/runs", asJSON(func(r *http.Request) ([]overview, error) {
		all := make([]overview, len(shown))
		for i, s := range shown {
			all[i] = s.overview(r.Context())
		}
		return all, nil
	}))
	files, _ := fs.Sub(assets, "assets") // fails only for a malformed name
	mux.Handle("GET /", http.FileServerFS(files))
	return guard(mux)
}

// guard refuses a foreign Host, by which a web site that points its name at loopback could read
// the runs. Any port will do, so that a forwarded one works.
func guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Cache-Control", "no-store")
		if !isLoopback((&url.URL{Host: r.Host}).Hostname()) {
			http.Error(w, "this page is served as localhost alone", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func asJSON[T any](answer func(*http.Request) (T, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := answer(r)
		var body []byte
		if err == nil {
			body, err = json.Marshal(value)
		}
		switch {
		case errors.Is(err, errBadRequest):
			http.Error(w, err.Error(), http.StatusBadRequest)
		case errors.Is(err, store.ErrUnknownTag):
			http.Error(w, err.Error(), http.StatusNotFound)
		case err != nil:
			http.Error(w, err.Error(), http.StatusInternalServerError)
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(body) // a browser that has left needs no answer
		}
	}
}

// stepParameter returns 0 for a parameter that is missing.
func stepParameter(r *http.Request, name string) (int64, error) {
	text := r.FormValue(name)
	if text == "" {
		return 0, nil
	}
	step, err := strconv.ParseInt(text, 10, 64)
	if err != nil || step < 0 {
		return 0, fmt.Errorf("%w: %s=%q is not a step", errBadRequest, name, text)
	}
	return step, nil
}
