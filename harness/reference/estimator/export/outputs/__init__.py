"""What an export offers: one class for each kind of signature."""
