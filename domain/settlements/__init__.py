"""Gateway payouts, their lines, and their matching with payments and bank statements."""
