"""Where the line service announces what it found."""
