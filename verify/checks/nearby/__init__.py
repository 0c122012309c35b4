"""What happens near a row: does its class hold, and what is the nearest input of another?"""
