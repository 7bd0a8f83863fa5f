package logstore

import (
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Memory is a Driver that keeps objects in memory. The zero value is empty and
// ready to use.
type Memory struct {
	mu      sync.Mutex
	objects map[string]memoryObject
	sorted  []string // the keys; nil when stale
	writes  int
}

type memoryObject struct {
	Object
	data []byte
}

var memories sync.Map // name → *Memory

func namedMemory(name string) *Memory {
	m, _ := memories.LoadOrStore(name, new(Memory))
	return m.(*Memory)
}

// SetModTime changes an object's modification time.
func (m *Memory) SetModTime(key string, t time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	obj, ok := m.objects[key]
	if !ok {
		return ErrNotExist
	}
	obj.ModTime = t
	m.objects[key] = obj
	return nil
}

// Clear removes every object.
func (m *Memory) Clear() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.objects, m.sorted = nil, nil
}

// Traits implements Driver.
func (m *Memory) Traits() Traits { return Traits{ListsFromKey: true, DeleteBatch: 1000} }

func (m *Memory) lookUp(key string) (memoryObject, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	obj, ok := m.objects[key]
	if !ok {
		return obj, ErrNotExist
	}
	return obj, nil
}

// Get implements Driver.
func (m *Memory) Get(_ context.Context, key string, off, n int64) (Body, error) {
	obj, err := m.lookUp(key)
	if err != nil {
		return Body{}, err
	}
	data := obj.data[min(off, obj.Size):]
	if n >= 0 && n < int64(len(data)) {
		data = data[:n]
	}
	return Body{ReadCloser: io.NopCloser(bytes.NewReader(data)), Length: int64(len(data)), LengthKnown: true, ETag: obj.ETag}, nil
}

// Stat implements Driver.
func (m *Memory) Stat(_ context.Context, key string) (Object, error) {
	obj, err := m.lookUp(key)
	return obj.Object, err
}

// List implements Driver.
func (m *Memory) List(_ context.Context, req ListRequest) (Page, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.sorted == nil {
		m.sorted = slices.Sorted(maps.Keys(m.objects))
	}
	from, _ := req.Cursor.(string)
	from = max(from, req.Prefix, req.StartAfter+"\x00")
	var page Page
	for i, _ := slices.BinarySearch(m.sorted, from); i < len(m.sorted) && strings.HasPrefix(m.sorted[i], req.Prefix); {
		key := m.sorted[i]
		if len(page.Objects)+len(page.Folders) == req.MaxKeys {
			page.Next = key
			break
		}
		if name, _, nested := strings.Cut(key[len(req.Prefix):], "/"); nested && !req.Recursive {
			page.Folders = append(page.Folders, req.Prefix+name+"/")
			i, _ = slices.BinarySearch(m.sorted, req.Prefix+name+string('/'+1))
			continue
		}
		page.Objects = append(page.Objects, m.objects[key].Object)
		i++
	}
	return page, nil
}

// Put implements Driver.
func (m *Memory) Put(_ context.Context, key string, data []byte) error {
	return m.put(key, bytes.Clone(data), true)
}

// PutIfAbsent implements Driver.
func (m *Memory) PutIfAbsent(_ context.Context, key string, data []byte) error {
	return m.put(key, bytes.Clone(data), false)
}

func (m *Memory) put(key string, data []byte, replace bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	_, exists := m.objects[key]
	if exists && !replace {
		return ErrExist
	}
	if !exists && m.sorted != nil {
		i, _ := slices.BinarySearch(m.sorted, key)
		m.sorted = slices.Insert(m.sorted, i, key)
	}
	if m.objects == nil {
		m.objects = map[string]memoryObject{}
	}
	m.writes++
	m.objects[key] = memoryObject{Object{Key: key, Size: int64(len(data)), ModTime: time.Now().UTC(), ETag: strconv.Itoa(m.writes)}, data}
	return nil
}

// NewUpload implements Driver.
func (m *Memory) NewUpload(_ context.Context, key string) (Upload, error) {
	return &memoryUpload{memory: m, key: key}, nil
}

// Delete implements Driver.
func (m *Memory) Delete(_ context.Context, folder string, keys []string) ([]string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, key := range keys {
		delete(m.objects, folder+key)
	}
	m.sorted = nil
	return keys, nil
}

// Close implements Driver. The objects stay.
func (m *Memory) Close() error { return nil }

type memoryUpload struct {
	memory *Memory
	key    string
	parts  [][]byte
}

func (u *memoryUpload) Part(_ context.Context, index int, data []byte) error {
	u.parts = append(u.parts[:index], bytes.Clone(data))
	return nil
}

func (u *memoryUpload) Complete(_ context.Context, index int, data []byte) error {
	return u.memory.put(u.key, slices.Concat(append(u.parts[:index], data)...), true)
}

func (u *memoryUpload) Abort(context.Context) error { return nil }
