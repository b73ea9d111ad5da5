"""Order commands, status, deadlines, and the recalculation that follows every change."""
