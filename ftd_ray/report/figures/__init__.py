"""The look and the page layout that every figure shares."""
