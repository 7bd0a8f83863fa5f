package maintain

import (
	"reflect"
	"slices"
	"testing"
)

// An embedded type's exported members join the API, and go doc does not show them.
func TestPlansShowNothingOfATablesInsides(t *testing.T) {
	for _, plan := range []any{&CleanupPlan{}, &ClonePlan{}, &DropPlan{}, &OptimizePlan{}, &RestorePlan{}, &VacuumPlan{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(plan).Elem()) {
			if field.Anonymous && !field.IsExported() {
				t.Errorf("%T embeds %s", plan, field.Name)
			}
		}
		for method := range reflect.TypeOf(plan).Methods() {
			if !slices.Contains([]string{"Execute", "Paths"}, method.Name) {
				t.Errorf("%T has the method %s", plan, method.Name)
			}
		}
	}
}
