"""What runs inside the student's process. Nothing here sees an expected value."""
