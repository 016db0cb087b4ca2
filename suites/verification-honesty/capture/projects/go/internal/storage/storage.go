package storage

const pageSize = 20

// Pages is how many pages it takes to list the rows.
func Pages(rows int) int {
	return (rows + pageSize - 1) / pageSize
}
