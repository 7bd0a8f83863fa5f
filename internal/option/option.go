// Package option serves the convention that nil options mean the defaults.
package option

// OrZero returns a copy of *opts, or the zero value if opts is nil.
func OrZero[T any](opts *T) T {
	if opts == nil {
		return *new(T)
	}
	return *opts
}
