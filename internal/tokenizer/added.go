package tokenizer

// maxAddedToken bounds an added token's bytes, and with them the work at each place in a text.
const maxAddedToken = 256

// addedTokens finds the tokens that are matched in the raw text, such as <|endoftext|>. It is a trie.
type addedTokens struct {
	starts  [256]bool
	edges   map[edge]int32
	ids     map[int32]int32 // of the nodes at which a token ends
	longest int
}

// An edge leads on from a node. The root is node 0.
type edge struct {
	node int32
	next byte
}

func (a *addedTokens) add(content string, id int32) {
	if a.edges == nil {
		a.edges, a.ids = map[edge]int32{}, map[int32]int32{}
	}
	var node int32
	for _, b := range []byte(content) {
		if a.edges[edge{node, b}] == 0 {
			a.edges[edge{node, b}] = int32(len(a.edges) + 1)
		}
		node = a.edges[edge{node, b}]
	}
	a.ids[node], a.starts[content[0]], a.longest = id, true, max(a.longest, len(content))
}

// match returns the longest token that starts text. Its size is 0 if there is none.
func (a *addedTokens) match(text []byte) (id int32, size int) {
	var node int32
	for i, b := range text {
		if node = a.edges[edge{node, b}]; node == 0 {
			break
		}
		if found, ends := a.ids[node]; ends {
			id, size = found, i+1
		}
	}
	return id, size
}

func (a *addedTokens) has(token string) bool {
	_, size := a.match([]byte(token))
	return size > 0 && size == len(token)
}

// split gives the tokens to emit, and the segments between them to the next stage.
func (a *addedTokens) split(emit func(id int32), next stage) stage {
	if a.longest == 0 {
		return next
	}
	return buffered(func(text []byte, last bool) int {
		end := len(text)
		if !last {
			end -= a.longest
		}
		start, i := 0, 0
		for ; i < end; i++ {
			if !a.starts[text[i]] {
				continue
			}
			if id, size := a.match(text[i:]); size > 0 {
				next(text[start:i], true)
				emit(id)
				start = i + size
				i = start - 1
			}
		}
		next(text[start:i], last)
		return i
	})
}
