"""Makes a course of an nbgrader or Otter assignment. Their markup is known only here."""
