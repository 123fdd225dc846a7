select region, sum(cents) as cents from orders join stores on stores.id = store_id where status = 'paid' group by region
