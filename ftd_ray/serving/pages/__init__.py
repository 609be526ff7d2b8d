"""The pages that people use. Each is a plain function from a `Visit` to a response."""
