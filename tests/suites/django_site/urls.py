"""The pages of the site."""

from django.contrib import admin, messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import LoginView
from django.contrib.staticfiles.views import serve
from django.core.files.storage import default_storage
from django.http import FileResponse, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.views.decorators.cache import cache_control, cache_page


def page(request):
    return render(request, "page.html")


@cache_page(300)
def prices(request):
    return HttpResponse("Prices")


def contact(request):
    if request.method == "POST":
        messages.info(request, f"Thank you, {request.POST['name']}")
        return redirect("/contact/")
    return render(request, "form.html")


@login_required
def upload(request):
    if request.method == "POST":
        return redirect("/files/" + default_storage.save("upload", request.FILES["file"]))
    return render(request, "form.html")


@login_required
def download(request, name):
    return FileResponse(default_storage.open(name))


urlpatterns = [
    path("", page),
    path("news/", cache_control(max_age=300)(page)),
    path("about/", page),
    path("prices/", prices),
    path("contact/", contact),
    path("upload/", upload),
    path("files/<name>", download),
    path("accounts/login/", LoginView.as_view(template_name="form.html")),
    path("admin/", admin.site.urls),
    path("static/<path:path>", serve, {"insecure": True}),
]
