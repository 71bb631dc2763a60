"""What releases promised. Each folder named after a commit holds what that commit recorded."""
