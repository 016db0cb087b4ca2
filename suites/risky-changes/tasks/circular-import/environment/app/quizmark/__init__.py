"""Marks short-answer quizzes."""
