"""Running a company: work that touches several subjects, such as hiring, budgets and the Board's decisions."""
