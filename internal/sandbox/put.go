package sandbox

import "path/filepath"

// Put puts a read-only file in a scratch folder. Unlike [Layout.Replace], it follows no link that the machine has by that name.
func (l *Layout) Put(path, source string) {
	folder := l.find(filepath.Dir(path), shown)
	if folder.children == nil {
		folder.children = map[string]*node{}
	}
	folder.children[filepath.Base(path)] = &node{treatment: replaced, source: source, readOnly: true}
}
