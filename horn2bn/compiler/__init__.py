"""Network -> Circuit, by the cheapest method that fits the budget."""
